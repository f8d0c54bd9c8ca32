"""The files in the output folder of Graphcore's examples-utils harness."""
