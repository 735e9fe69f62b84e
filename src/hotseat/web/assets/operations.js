// Operations on the cloud, which stay in view on every page.

export function operationsTray(visit) {}
