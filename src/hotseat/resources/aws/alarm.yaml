heat_template_version: 2021-04-16
description: What an AWS::CloudWatch::Alarm stands for.
parameters:
  alarm: {type: json}
resources:
  __alarm__:
    type: OS::Aodh::Alarm
    properties: {get_param: alarm}
