name: perf-analyzer-summary
summary: "Triton's perf_analyzer: its closing lines alone"
recognise: ['Concurrency: ', ' infer/sec, latency ']
lines:
  - 'Concurrency: (?P<concurrency>\d+), (?:throughput: )?(?P<throughput>[\d.e+]+) infer/sec, latency (?P<latency>\d+) usec'
fields:
  concurrency: param
  throughput: {metric: throughput, unit: infer/s}
  # It is the mean, or the percentile that --percentile chose.
  latency: {metric: latency, unit: us}
context:
  backend: triton
  benchmark: {pattern: 'perf_(?:analyzer|client) (?:.* )?-m +["'']?(?:\S*/)?(\w[\w.-]*)'}
  params:
    percentile: {pattern: 'Inferences/Second vs\. Client p(\d+) Batch'}
samples:
  - line: 'Concurrency: 2, throughput: 1520.25 infer/sec, latency 5260 usec'
    expect: [{throughput: 1520.25, latency: 5260, concurrency: 2}]
