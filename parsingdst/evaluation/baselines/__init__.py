"""The methods that ParsingDST is compared with, as pipelines. Their values are parsed and validated as ours are."""

from parsingdst.errors import InputError, format_unknown_name
from parsingdst.evaluation.baselines.ic_dst import build_ic_dst_pipeline
from parsingdst.evaluation.baselines.one_call import build_one_call_pipeline
from parsingdst.graph.pipelines import PIPELINES, Pipeline

BASELINES: dict[str, Pipeline] = {"ic-dst": build_ic_dst_pipeline, "one-call": build_one_call_pipeline}


def get_pipeline_or_baseline(name: str) -> Pipeline:
    pipelines = PIPELINES | BASELINES
    if name not in pipelines:
        raise InputError(format_unknown_name("pipeline", name, pipelines))
    return pipelines[name]
