name: habana-generate
summary: "optimum-habana on Gaudi: the summary of text generation"
recognise: ['Throughput (including tokenization) = ', 'Max memory allocated ']
metrics:
  throughput:
    headline: 'Throughput \(including tokenization\) = {value} tokens/second'
    unit: tokens/s
    label: Throughput (including tokenization)
  # Its GB is 2^30 bytes.
  memory_peak: {headline: 'Max memory allocated += {value} GB', unit: GiB, label: Max memory allocated}
context:
  backend: torch
  hardware: HPU
  params:
    mode: infer
    batch_size: {pattern: '(?:--batch_size |Namespace\(.* batch_size=)(\d+)'}
    output_len: {pattern: '(?:--max_new_tokens |Namespace\(.* max_new_tokens=)(\d+)'}
run:
  end: 'Max memory allocated += .* GB'
samples:
  - lines: |
      $ python run_generation.py --batch_size 4 --max_new_tokens 32
      Throughput (including tokenization) = 512.25 tokens/second
      Max memory allocated                = 2.5 GB
    expect:
      - {throughput: 512.25, memory_peak: 2.5, batch_size: 4, output_len: 32, status: ok}
