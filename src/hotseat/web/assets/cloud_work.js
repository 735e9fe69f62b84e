// The tabs of the cloud in which an admin changes it. Each takes the visit and gives its content.

export const WORK_TABS = new Map();
