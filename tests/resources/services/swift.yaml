# A container and a bucket.
heat_template_version: 2021-04-16
parameters:
  later: {type: boolean, default: false}
conditions:
  later: {get_param: later}
resources:
  files:
    type: OS::Swift::Container
    metadata: {change: {headers: {x-container-meta-colour: other}}}
    properties:
      name: {list_join: [" ", [{get_param: OS::stack_name}, files]]}
      X-Container-Read: {if: [{not: later}, ".r:*"]}
      X-Container-Meta: {colour: {if: [later, grün, red]}}
      X-Account-Meta: {purpose: tests}
      PurgeOnDelete: true
  bucket:
    type: AWS::S3::Bucket
    metadata: {change: {headers: {x-container-read: ""}}}
    properties:
      AccessControl: PublicRead
      WebsiteConfiguration: {IndexDocument: {if: [later, second.html, first.html]}, ErrorDocument: lost.html}
      Tags: [{Key: team, Value: shop}]
outputs:
  name: {value: {get_resource: files}}
  host: {value: {get_attr: [files, DomainName]}}
  url: {value: {get_attr: [files, WebsiteURL]}}
  root: {value: {get_attr: [files, RootURL]}}
  count: {value: {get_attr: [files, ObjectCount]}}
  bytes: {value: {get_attr: [files, BytesUsed]}}
  bucket: {value: {get_attr: [bucket]}}
