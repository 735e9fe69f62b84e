"""Valet's placement groups."""

TYPES = {
    "ATT::Valet::GroupAssignment": "groups:GroupAssignment",
    "OS::Valet::Group": "groups:NamedGroup",
    "OS::Valet::GroupAssignment": "groups:NamedGroupAssignment",
}
