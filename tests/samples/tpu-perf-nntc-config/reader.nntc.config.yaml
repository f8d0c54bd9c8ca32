---
name: reader-small
gops: 8
precision: true
sizes: [1, 4]
fp_batch_sizes: $(sizes)
fp_outdir_template: "{}b.fp32.compilation"
fp_compile_options:
  python3 -m bmnetp --model $(home)/reader.pt
    --target $(target)
harness:
  type: bert
  args:
    - {name: FP32, bmodel: $(workdir)/1b.fp32.compilation/compilation.bmodel}
    - {name: FP16, bmodel: $(workdir)/1b.fp16.compilation/compilation.bmodel}

BM1684X:
  fp_loops:
    - prec: FP32
    - prec: BF16
      fp_outdir_template: "{}b.fp16.compilation"
  bmnetu_options: --model $(workdir)/reader.prototxt
