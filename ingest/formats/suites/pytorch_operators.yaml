name: pytorch-operators
summary: "PyTorch's benchmarks/operator_benchmark: its CSV, a row for each case"
recognise: {fields: [Case Name, run_backward, Execution Time]}
fields:
  Case Name: benchmark
  run_backward: {role: param, name: backward}
  Execution Time: {metric: latency, unit: us}
  Peak Memory (KB): {metric: memory, unit: KiB}
  Memory Bandwidth (GB/s): {metric: bandwidth, unit: GB/s}
  '*': ignore
context: {backend: torch}
samples:
  - lines: |
      Benchmarking Framework,Benchmarking Module Name,Case Name,tag,run_backward,Execution Time
      PyTorch,add,add_M8_N16_cpu,short,False,3.625
    expect: [{latency: 3.625, benchmark: add_M8_N16_cpu, backward: false}]
