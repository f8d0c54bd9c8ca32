name: sglang-batch
summary: "SGLang's bench_one_batch and bench_one_batch_server: JSON lines"
recognise: ['"run_name"', '"batch_size"', '"overall_throughput"']
read: json
fields:
  run_name: {role: benchmark, pattern: '^(?!default$)(.+)'}
  batch_size: param
  input_len: param
  output_len: param
  median_decode_throughput: {metric: throughput_median, unit: tokens/s}
  median_decode_latency: {metric: itl_median, unit: s}
  prefill_throughput: {metric: 'throughput[prefill]', unit: tokens/s}
  prefill_latency: {metric: ttft, unit: s}
  total_latency: {metric: latency, unit: s}
  output_throughput: {metric: throughput, unit: tokens/s}
  input_throughput: {metric: 'throughput[prefill]', unit: tokens/s}
  latency: {metric: latency, unit: s}
  last_ttft: {metric: ttft_max, unit: s}
  overall_throughput: {metric: 'throughput[total]', unit: tokens/s}
  acc_length: {metric: acceptance_length, better: higher, pattern: '^([1-9][\d.]*)'}
  '*': ignore
context:
  backend: sglang
samples:
  - line: '{"run_name": "default", "batch_size": 8, "input_len": 512, "output_len": 16, "prefill_latency": 0.125, "median_decode_throughput": 640.5, "overall_throughput": 12800.0}'
    expect: [{throughput_median: 640.5, ttft: 0.125, 'throughput[total]': 12800, batch_size: 8}]
