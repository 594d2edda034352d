"""A callable back end that replaces `relu` by `clamp_min`."""

# strain: expect("agree")
import torch


def backend(graph, examples):
    for node in graph.graph.find_nodes(op="call_function", target=torch.relu):
        node.target, node.args = torch.clamp_min, (*node.args, 0)
    graph.recompile()
    return graph


weight = torch.randn(5, 5, requires_grad=True)
torch.compile(lambda x: torch.relu(x @ weight).sum(), backend=backend)(torch.randn(3, 5)).backward()
