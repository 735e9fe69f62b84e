"""DNS zones and their records."""

TYPES = {"OS::Designate::RecordSet": "zones:RecordSet", "OS::Designate::Zone": "zones:Zone"}
