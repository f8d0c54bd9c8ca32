name: perf-analyzer-csv
summary: "Triton's perf_analyzer -f: a row for each concurrency or request rate"
recognise: {fields: [Inferences/Second, Client Send]}
fields:
  Concurrency: {role: param, name: concurrency}
  Request Rate: {role: param, name: request_rate}
  Batch: {role: param, name: batch_size}
  Batch Size: {role: param, name: batch_size}
  Model: benchmark
  Inferences/Second: {metric: throughput, unit: infer/s}
  Response Throughput: {metric: 'throughput[responses]', unit: items/s}
  Avg latency: {metric: latency_mean, unit: us}
  p50 latency: {metric: latency_median, unit: us}
  p* latency: {metric: 'latency_p{1}', unit: us}
  Server Queue: {metric: 'latency[queue]', unit: us}
  Server Compute Infer: {metric: 'latency[compute]', unit: us}
  Server Compute: {metric: 'latency[compute]', unit: us}
  '*': ignore
context: {backend: triton}
key: 'perf_analyzer {throughput:0} {latency_median:6} {latency_p90:6} {latency_p99:6}'
samples:
  - lines: |
      Concurrency,Inferences/Second,Client Send,Server Queue,p50 latency,p99 latency
      1,812.5,25,30,4900,5400
    expect: [{throughput: 812.5, latency_median: 4900, latency_p99: 5400 us, concurrency: 1}]
