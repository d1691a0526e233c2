"""`parsingdst graph`: draw a pipeline."""

from parsingdst.cli import options


def draw_graph(
    pipeline: options.PipelineOption = "default",
    modules: options.ModulesOption = None,
    cascade: options.CascadeOption = False,
) -> None:
    """Print a pipeline's graph as Mermaid."""
    from parsingdst.graph.tracker import Tracker

    # Drawing loads no model, so any name serves.
    tracker = Tracker(model="any", pipeline=options.resolve_pipeline(pipeline), modules=modules or (), cascade=cascade)
    print(tracker.graph.get_graph().draw_mermaid(with_styles=False).rstrip())
