"""Secrets, and what holds or makes them."""

TYPES = {
    "OS::Barbican::CertificateContainer": "containers:CertificateContainer",
    "OS::Barbican::GenericContainer": "containers:GenericContainer",
    "OS::Barbican::Order": "secrets:Order",
    "OS::Barbican::RSAContainer": "containers:RSAContainer",
    "OS::Barbican::Secret": "secrets:Secret",
}
