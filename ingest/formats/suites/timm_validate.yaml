name: timm-validate
summary: "timm's validate.py: its CSV or JSON of accuracies"
recognise: [top1_err, top5_err]
tables:
  - fields: &fields
      model: benchmark
      img_size: {role: param, name: image_size}
      top1: {metric: top1, unit: '%'}
      top5: {metric: top5, unit: '%'}
      crop_pct: env
      interpolation: env
      '*': ignore
  - {read: json, fields: *fields}
context: {backend: torch}
samples:
  - lines: |
      model,img_size,top1,top1_err,top5,top5_err,param_count,crop_pct,interpolation
      heron_s.in1k,224,80.125,19.875,95.250,4.750,22.05,0.875,bicubic
    expect: [{top1: 80.125, top5: 95.25, image_size: 224, benchmark: heron_s.in1k}]
