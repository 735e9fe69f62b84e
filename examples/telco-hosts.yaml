# Four hosts for network functions, in two racks. Each has two NUMA cells, and the network card
# of each side of the user plane is in one of them.
flavors:
  m1.small: {vcpus: 1, ram_mb: 2048, disk_gb: 20}
  control:
    {vcpus: 3, ram_mb: 4096, disk_gb: 20,
     extra_specs: {"hw:cpu_policy": dedicated, "hw:mem_page_size": 1GB}}
  sessions:
    {vcpus: 5, ram_mb: 6144, disk_gb: 20,
     extra_specs: {"hw:cpu_policy": dedicated, "hw:mem_page_size": 1GB}}
  data-plane:
    {vcpus: 6, ram_mb: 8192, disk_gb: 20,
     extra_specs: {"hw:cpu_policy": dedicated, "hw:mem_page_size": 1GB,
                   "hw:cpu_thread_policy": require, "hw:emulator_threads_policy": isolate}}
images: [debian-12]
networks:
  n3: {physical_network: radio, subnets: [{name: n3, cidr: 192.0.2.0/24}]}
  n6: {physical_network: internet, subnets: [{name: n6, cidr: 198.51.100.0/24}]}
hosts:
  - &host
    name: r1h1
    rack: r1
    disk_gb: 500
    threads: 2
    cells:
      - {shared: 4, dedicated: 8, ram_mb: 32768, huge_pages: {1048576: 16},
         vfs: {radio: 4, internet: 4}}
      - {shared: 4, dedicated: 8, ram_mb: 32768, huge_pages: {1048576: 16}}
  - {<<: *host, name: r1h2}
  - {<<: *host, name: r2h1, rack: r2}
  - {<<: *host, name: r2h2, rack: r2}
