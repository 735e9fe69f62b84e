# A small cloud: three racks, each in a zone of its own.
flavors:
  m1.tiny: {vcpus: 1, ram_mb: 512, disk_gb: 1}
  m1.small: {vcpus: 1, ram_mb: 2048, disk_gb: 20}
  m1.medium: {vcpus: 2, ram_mb: 4096, disk_gb: 40}
  m1.large: {vcpus: 4, ram_mb: 8192, disk_gb: 80}
  m1.xlarge: {vcpus: 8, ram_mb: 16384, disk_gb: 160}
images: [debian-12]
hosts:
  - {name: r1h1, rack: r1, zone: az1, vcpus: 16, ram_mb: 32768, disk_gb: 500}
  - {name: r1h2, rack: r1, zone: az1, vcpus: 16, ram_mb: 32768, disk_gb: 500}
  - {name: r1h3, rack: r1, zone: az1, vcpus: 16, ram_mb: 32768, disk_gb: 500}
  - {name: r2h1, rack: r2, zone: az2, vcpus: 16, ram_mb: 32768, disk_gb: 500}
  - {name: r2h2, rack: r2, zone: az2, vcpus: 16, ram_mb: 32768, disk_gb: 500}
  - {name: r2h3, rack: r2, zone: az2, vcpus: 16, ram_mb: 32768, disk_gb: 500}
  - {name: r3h1, rack: r3, zone: az3, vcpus: 16, ram_mb: 32768, disk_gb: 500}
  - {name: r3h2, rack: r3, zone: az3, vcpus: 16, ram_mb: 32768, disk_gb: 500}
  - {name: r3h3, rack: r3, zone: az3, vcpus: 16, ram_mb: 32768, disk_gb: 500}
