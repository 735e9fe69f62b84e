# Secrets. None of these types changes in place.
heat_template_version: 2021-04-16
parameters:
  later: {type: boolean, default: false}
resources:
  text:
    type: OS::Barbican::Secret
    properties: {name: word, payload: open sesame, payload_content_type: text/plain}
  twin:
    type: OS::Barbican::Secret
    metadata: {delete: true}
    properties: {name: word, payload: open barley}
  binary:
    type: OS::Barbican::Secret
    properties:
      payload: aGVsbG8gd29ybGQ=
      payload_content_type: application/octet-stream
      payload_content_encoding: base64
      algorithm: aes
      bit_length: 256
  generic:
    type: OS::Barbican::GenericContainer
    metadata: {delete: true}
    properties: {name: all, secrets: [{name: one, ref: {get_resource: text}}]}
  certificate:
    type: OS::Barbican::CertificateContainer
    metadata: {delete: true}
    properties: {certificate_ref: {get_resource: text}, private_key_ref: {get_resource: binary}}
  rsa:
    type: OS::Barbican::RSAContainer
    metadata: {delete: true}
    properties: {public_key_ref: {get_resource: text}, private_key_ref: {get_resource: binary}}
  key:
    type: OS::Barbican::Order
    metadata: {delete: true}
    properties: {type: key, algorithm: aes, bit_length: 256, mode: cbc}
  pair:
    type: OS::Barbican::Order
    properties: {type: asymmetric, algorithm: rsa, bit_length: 2048}
outputs:
  text: {value: {get_attr: [text]}}
  binary: {value: {get_attr: [binary, decrypted_payload]}}
  reference: {value: {get_resource: text}}
  generic: {value: {get_attr: [generic]}}
  key: {value: {get_attr: [key, secret_ref]}}
  order: {value: {get_attr: [pair, order_ref]}}
  public: {value: {get_attr: [pair, public_key]}}
  private: {value: {get_attr: [pair, private_key]}}
