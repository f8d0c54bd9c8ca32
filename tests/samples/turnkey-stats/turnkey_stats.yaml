author: examples
evaluations:
  nvidia_trt:
    benchmark_status: successful
    device: NVIDIA L4
    device_type: nvidia
    iterations: 100
    latency_units: milliseconds (ms)
    mean_latency: 0.8751234567891
    runtime: trt
    throughput: 1101.5
    throughput_units: inferences per second (IPS)
  x86_ort:
    benchmark_status: successful
    completed_build_stages:
      export_pytorch: 1.5
    device_type: x86
    runtime: ort
  x86_torch-eager:
    benchmark_status: killed
    device_type: x86
    runtime: torch-eager
hash: 0a1b2c3d
model_name: finch
onnx_input_dimensions:
  x:
  - 1
  - 3
  - 32
  - 32
system_info:
  OS Version: Linux-6.1
  Processor: AMD EPYC 7543 32-Core Processor
