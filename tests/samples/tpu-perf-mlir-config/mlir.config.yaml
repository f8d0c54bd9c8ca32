---
name: spotter
gops: [2, 16]
shapes:
  - [1, 3, 96, 96]
  - [8, 3, 96, 96]
mlir_transform: model_transform.py --model_def $(home)/spotter.onnx --input_shapes [$(shape_param)]
deploy:
  - model_deploy.py --chip $(target) --model $(workdir)/$(name)_$(target)_f32.bmodel

BM1684X:
  +deploy:
    - model_deploy.py --quantize INT8 --asymmetric --chip $(target)
        --model $(workdir)/$(name)_int8_asym.bmodel
