name: pytorch-dynamo
summary: "PyTorch's benchmarks/dynamo: the CSVs of torch.compile's speed and accuracy"
recognise: {any: [['dev,name,batch_size,'], [abs_latency, compilation_latency], [calls_captured, graph_breaks, batch_size]]}
fields:
  name: benchmark
  dev: hardware
  batch_size: {role: param, pattern: '^([1-9]\d*)'}
  tag: env
  accuracy: {role: failure, ok: [pass, pass_due_to_skip]}
  # The row of a model that did not run is filled with zeros.
  speedup: {metric: speedup, fail: '^[0.]+$'}
  abs_latency: {metric: latency, unit: ms, pattern: &measured '^(?![0.]+$)(.+)'}
  compilation_latency: {metric: compile_time, unit: s, pattern: *measured}
  compression_ratio: {metric: memory_saving, better: higher, pattern: *measured}
  # On a GPU this is the allocator's peak, and on a CPU the process's share of memory.
  dynamo_peak_mem: {metric: memory, unit: GB, pattern: *measured}
  eager_peak_mem: {metric: 'memory[eager]', unit: GB, pattern: *measured}
  graph_breaks: {metric: graph_breaks, better: lower}
  '*': ignore
context:
  backend: torch
  params: {compile: true}
samples:
  - lines: |
      dev,name,batch_size,speedup,abs_latency,compilation_latency,graph_breaks
      cuda,heron,32,1.625,12.25,41.5,0
      cuda,egret,0,0.0000,0,0,0
    expect:
      - {speedup: 1.625, latency: 12.25, compile_time: 41.5, graph_breaks: 0, hardware: GPU, batch_size: 32, status: ok}
      - {benchmark: egret, status: failed}
