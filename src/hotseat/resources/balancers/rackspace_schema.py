"""The properties of `Rackspace::Cloud::LoadBalancer`."""

from hotseat.resources.balancers.piece import PORT
from hotseat.resources.shorthand import one_of
from hotseat.template.constraints import Length, Modulo, Range
from hotseat.template.schema import (
    BOOLEAN,
    INTEGER,
    LIST,
    MAP,
    NUMBER,
    STRING,
    Property,
    Schema,
)

DATAGRAMS = ("DNS_UDP", "UDP", "UDP_STREAM")
ENCRYPTED = ("HTTPS", "IMAPS", "LDAPS", "POP3S")
PLAIN_TCP = ("TCP", "TCP_CLIENT_FIRST")
_OTHERS = ("DNS_TCP", "FTP", "HTTP", "IMAPv4", "LDAP", "MYSQL", "POP3", "SFTP", "SMTP")
# An integer property would cut a fraction off without a word.
_WHOLE = Modulo(1, 0, "it must be a whole number")
_RETIRED = "Rackspace dropped it too, and only maxConnections limits a client"

NODE: Schema = {
    "port": Property(NUMBER, "The node's port.", required=True, constraints=(PORT, _WHOLE)),
    "condition": Property(
        STRING,
        "DRAINING takes only sticky clients; DISABLED also cuts those that are connected.",
        updatable=True,
        default="ENABLED",
        constraints=one_of("ENABLED", "DISABLED", "DRAINING"),
    ),
    "type": Property(
        STRING,
        "A SECONDARY node serves while no PRIMARY can.",
        updatable=True,
        default="PRIMARY",
        constraints=one_of("PRIMARY", "SECONDARY"),
    ),
    "weight": Property(
        NUMBER,
        "Its share, under a weighted algorithm.",
        updatable=True,
        default=1,
        constraints=(Range(1, 100), _WHOLE),
    ),
}

_MONITOR: Schema = {
    "type": Property(STRING, required=True, constraints=one_of("CONNECT", "HTTP", "HTTPS")),
    "delay": Property(
        NUMBER, "Seconds between checks.", required=True, constraints=(Range(1, 3600),)
    ),
    "timeout": Property(
        NUMBER, "Seconds that a check may take.", required=True, constraints=(Range(1, 300),)
    ),
    "attemptsBeforeDeactivation": Property(
        INTEGER, "The bad checks that take a node out.", required=True, constraints=(Range(1, 10),)
    ),
    "path": Property(STRING, "The path that is asked for."),
    "hostHeader": Property(STRING, "The Host that is sent."),
    "statusRegex": Property(STRING, "What the status must match."),
    "bodyRegex": Property(STRING, "What the beginning of the body must match."),
}

_THROTTLE: Schema = {
    "maxConnections": Property(
        INTEGER, "For each client's address; 0 for no limit.", constraints=(Range(0, 100_000),)
    ),
    "maxConnectionRate": Property(NUMBER, constraints=(Range(0, 100_000),), ignored=_RETIRED),
    "minConnections": Property(INTEGER, constraints=(Range(0, 1000),), ignored=_RETIRED),
    "rateInterval": Property(NUMBER, constraints=(Range(1, 3600),), ignored=_RETIRED),
}

_TERMINATION: Schema = {
    "securePort": Property(NUMBER, "The port for TLS.", default=443, constraints=(PORT, _WHOLE)),
    "privatekey": Property(STRING, "The key, as PEM.", required=True, secret=True),
    "certificate": Property(STRING, "The certificate, as PEM.", required=True),
    "intermediateCertificate": Property(STRING, "The rest of the chain, as PEM."),
    "secureTrafficOnly": Property(BOOLEAN, "Whether `port` stays closed.", default=False),
}

_VIRTUAL_IP: Schema = {
    "type": Property(STRING, constraints=one_of("SERVICENET", "PUBLIC")),
    "ipVersion": Property(STRING, constraints=one_of("IPV6", "IPV4")),
    "id": Property(STRING, "That of another balancer's virtual IP, to share it."),
}

_ACCESS: Schema = {
    "address": Property(STRING, "An address or a network.", required=True),
    "type": Property(STRING, required=True, constraints=one_of("ALLOW", "DENY")),
}

PROPERTIES: Schema = {
    "name": Property(STRING, "Its name.", updatable=True, constraints=(Length(max=128),)),
    "metadata": Property(MAP, "Keys and values of the user's own.", updatable=True),
    "port": Property(
        NUMBER, "Its port.", required=True, updatable=True, constraints=(PORT, _WHOLE)
    ),
    "protocol": Property(
        STRING,
        "What it carries.",
        required=True,
        updatable=True,
        constraints=one_of(*sorted((*DATAGRAMS, *ENCRYPTED, *PLAIN_TCP, *_OTHERS))),
    ),
    "virtualIps": Property(
        LIST,
        "Its addresses. A change of the first replaces the balancer.",
        required=True,
        constraints=(Length(min=1),),
        items=Property(MAP, keys=_VIRTUAL_IP),
    ),
    "nodes": Property(
        LIST,
        "Where traffic goes. New nodes are healthy before old ones are drained.",
        required=True,
        updatable=True,
        items=Property(
            MAP, keys={"addresses": Property(LIST, required=True, items=Property(STRING)), **NODE}
        ),
    ),
    "algorithm": Property(
        STRING,
        "How a node is chosen; RANDOM unless set.",
        updatable=True,
        constraints=one_of(
            "LEAST_CONNECTIONS",
            "RANDOM",
            "ROUND_ROBIN",
            "WEIGHTED_LEAST_CONNECTIONS",
            "WEIGHTED_ROUND_ROBIN",
        ),
    ),
    "accessList": Property(
        LIST,
        "Who may connect. ALLOW beats DENY, and whoever is not listed passes.",
        updatable=True,
        constraints=(Length(max=100),),
        items=Property(MAP, keys=_ACCESS),
    ),
    "halfClosed": Property(
        BOOLEAN, "Whether a client that has stopped sending is still answered.", updatable=True
    ),
    "connectionLogging": Property(BOOLEAN, "Whether it keeps a log.", updatable=True),
    "timeout": Property(
        NUMBER,
        "Seconds that a node may be silent; 30 unless set.",
        updatable=True,
        constraints=(Range(1, 120),),
    ),
    "connectionThrottle": Property(MAP, "Limits for each client.", updatable=True, keys=_THROTTLE),
    "sessionPersistence": Property(
        STRING,
        "What keeps a client with one node.",
        updatable=True,
        constraints=one_of("HTTP_COOKIE", "SOURCE_IP"),
    ),
    "contentCaching": Property(
        STRING,
        "Whether static files are kept for ten minutes.",
        updatable=True,
        constraints=one_of("ENABLED", "DISABLED"),
    ),
    "healthMonitor": Property(MAP, "How nodes are checked.", updatable=True, keys=_MONITOR),
    "sslTermination": Property(
        MAP, "A further port that speaks TLS.", updatable=True, keys=_TERMINATION, secret=True
    ),
    "errorPage": Property(
        STRING,
        "What a client gets when no node answers.",
        updatable=True,
        constraints=(Length(max=65536),),
    ),
    "httpsRedirect": Property(
        BOOLEAN, "Whether plain HTTP is redirected to HTTPS.", updatable=True, default=False
    ),
}
