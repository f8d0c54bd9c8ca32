<testsuites><testsuite><testcase name="tagger_infer_gen_pod4" /><testcase name="tagger_infer_gen_pod4"><failure /></testcase></testsuite></testsuites>
