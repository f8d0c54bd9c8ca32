name: llama-batched-bench
summary: "llama.cpp's llama-batched-bench: its table or JSON lines"
recognise: {any: [['N_KV', 'S_PP t/s', 'S_TG t/s', ' S t/s'], ['"speed_pp"', '"speed_tg"']]}
tables:
  # The lines of stderr fall among the rows, so each row is found by itself.
  - lines: >-
      (?x) \|\s*(?P<pp>\d+)\s* \|\s*(?P<tg>\d+)\s* \|\s*(?P<pl>\d+)\s* \|\s*\d+\s*
      \|\s*(?P<t_pp>[\d.]+)\s* \|\s*(?P<speed_pp>[\w.-]+)\s* \|\s*(?P<t_tg>[\d.]+)\s* \|\s*(?P<speed_tg>[\w.-]+)\s*
      \|\s*(?P<t>[\d.]+)\s* \|\s*(?P<speed>[\d.]+)\s* \|
    fields: &fields
      pp: {role: param, name: input_len}
      tg: {role: param, name: output_len}
      pl: {role: param, name: batch_size}
      # A phase of no tokens has a rate of zero or NaN.
      speed_tg: {metric: throughput, unit: tokens/s, pattern: &measured '^(?![0.]+$)([\d.]+)$'}
      speed_pp: {metric: 'throughput[prefill]', unit: tokens/s, pattern: *measured}
      speed: {metric: 'throughput[total]', unit: tokens/s}
      t: {metric: latency, unit: s}
      t_pp: {metric: 'latency[prefill]', unit: s, pattern: *measured}
      t_tg: {metric: 'latency[decode]', unit: s, pattern: *measured}
      '*': ignore
  - read: json
    fields: *fields
context:
  backend: llama.cpp
  benchmark:
    pattern:
      - 'loaded meta data with .* from (?:.*[/\\])?(.+?)(?:-\d{5}-of-\d{5})?\.gguf'
      - '(?:^| )(?:-m|--model) "?(?:\S*[/\\])?(\S+?)(?:-\d{5}-of-\d{5})?\.gguf'
  hardware:
    pattern:
      - 'Device 0: ([^,]+), (?:compute capability|gfx)'
      - 'ggml_vulkan: 0 = ([^|(]+)'
      - 'ggml_metal\w*: (?:GPU name|picking default device): +(?:MTL\d \()?(Apple [\w ]+)'
  commit: {pattern: '^(?:main: )?build(?::| =) \d+ \(([0-9a-f]{7,40})\)'}
  params:
    shared_prompt: {pattern: 'is_pp_shared(?: =|":) (\d)'}
    fa: {pattern: 'n_ubatch.* "?flash_attn(?: =|":) (-?\d)'}
  env:
    devices: {pattern: 'ggml_cuda_init: found (\d+) '}
    ngl: {pattern: 'n_gpu_layers(?: =|":) (-?\d+)'}
    threads: {pattern: 'n_gpu_layers.* "?n_threads(?: =|":) (\d+)'}
    n_batch: {pattern: 'n_kv_max.* "?n_batch(?: =|":) (\d+)'}
    n_ubatch: {pattern: 'n_kv_max.* "?n_ubatch(?: =|":) (\d+)'}
samples:
  - lines: |
      $ llama-batched-bench -m models/heron-q4.gguf -npp 128 -ntg 0,32 -npl 2
        Device 0: NVIDIA L40S, compute capability 8.9, VMM: yes
      main: n_kv_max = 4096, n_batch = 2048, n_ubatch = 512, flash_attn = 1, is_pp_shared = 0, n_gpu_layers = 99, n_threads = 8
      |    PP |     TG |    B |   N_KV |   T_PP s | S_PP t/s |   T_TG s | S_TG t/s |      T s |    S t/s |
      |-------|--------|------|--------|----------|----------|----------|----------|----------|----------|
      |   128 |      0 |    2 |    256 |    0.100 |  2560.00 |    0.000 |     -nan |    0.100 |  2560.00 |
      |   128 |     32 |    2 |    320 |    0.100 |  2560.00 |    0.400 |   160.00 |    0.500 |   640.00 |
    expect:
      - {'throughput[prefill]': 2560, benchmark: heron-q4, hardware: L40S, fa: 1}
      - {throughput: 160, 'throughput[total]': 640, latency: 0.5, batch_size: 2, input_len: 128, output_len: 32}
  - line: '{"n_kv_max": 4096, "is_pp_shared": 1, "pp": 128, "tg": 32, "pl": 2, "speed_pp": 1280.5, "speed_tg": 160.25}'
    expect: [{throughput: 160.25, shared_prompt: 1}]
