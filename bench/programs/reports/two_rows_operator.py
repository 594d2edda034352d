"""A custom operator updates two rows of one state tensor (pytorch/pytorch#153389)."""

# strain: expect("value", release="2.10.0")
# strain: expect("agree", release="2.14.1")
import torch


@torch.library.custom_op("demo::advance", mutates_args=["position", "velocity"])
def advance(position: torch.Tensor, velocity: torch.Tensor) -> None:
    position += velocity
    velocity *= 0.5


@torch.library.custom_op("demo::energy", mutates_args=["out"])
def energy(height: torch.Tensor, speed: torch.Tensor, out: torch.Tensor) -> None:
    out.copy_(10 * height + speed * speed / 2)


def step(position, velocity, out):
    advance(position, velocity)
    energy(position[0], velocity[0], out)
    return out


for name, function in (("eager", step), ("compiled", torch.compile(step))):
    state = torch.arange(1.0, 9.0).view(2, 4)
    print(name, function(state[0], state[1], torch.zeros(1)), state.tolist())
