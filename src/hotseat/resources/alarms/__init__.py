"""Alarms: Aodh's where the cloud has it, and otherwise judged by hotseat itself."""

TYPES = {
    "OS::Aodh::Alarm": "thresholds:MeterAlarm",
    "OS::Aodh::CompositeAlarm": "composite:CompositeAlarm",
    "OS::Aodh::EventAlarm": "event:EventAlarm",
    "OS::Aodh::GnocchiAggregationByMetricsAlarm": "thresholds:MetricsAlarm",
    "OS::Aodh::GnocchiAggregationByResourcesAlarm": "thresholds:ResourcesAlarm",
    "OS::Aodh::GnocchiResourcesAlarm": "thresholds:ResourceAlarm",
    "OS::Aodh::LBMemberHealthAlarm": "member_health:MemberHealthAlarm",
    "OS::Aodh::PrometheusAlarm": "thresholds:PrometheusAlarm",
}
