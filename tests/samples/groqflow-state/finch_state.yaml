build_status: successful_build
config:
  build_name: finch
  groqcard: A1.4
expected_input_shapes:
  input_ids: !!python/tuple
  - 1
  - 64
groqflow_version: 3.1.0
info:
  assembler_success: true
  compiler_ram_bytes: 2500000000
  compiler_success: true
  deterministic_compute_latency: 4.0e-05
  estimated_latency: 6.25e-05
  estimated_throughput: null
  measured_latency: 0.000125
  measured_throughput: 8000.0
  num_parameters: 1204500
num_chips_used: 1
