"""Losses of a residual, element by element, and their sum over scales."""

import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from zoo.nn.network import ByScale
from zoo.nn.scales import pool_future

ElementLoss = Callable[[Tensor, Tensor], Tensor]


def compute_barron_loss(residual: Tensor, alpha: Tensor) -> Tensor:
    """Return ρ(`residual`; `alpha`, 1) of Barron 2019: ½r² at α = 2, and more robust to outliers below."""
    b = (alpha - 2).abs().clamp(min=1.2e-7)
    return b / alpha * torch.expm1(alpha / 2 * torch.log1p(residual.square() / b))


def compute_log_partition(alpha: Tensor) -> Tensor:
    """Return log ∫ exp(−ρ(x; `alpha`, 1)) dx, by the trapezoid rule after substituting x = sinh u."""
    step = 0.1
    u = step * torch.arange(161, dtype=torch.float64, device=alpha.device)
    density = torch.exp(-compute_barron_loss(u.sinh(), alpha.double())) * u.cosh()
    return (2 * torch.trapezoid(density, dx=step)).log().to(alpha.dtype)


class AdaptiveLoss(nn.Module):
    """The negative log-likelihood under Barron's distribution, whose shape α and scale c are learnt."""

    def __init__(self) -> None:
        super().__init__()
        self.raw_alpha = nn.Parameter(torch.zeros(()))
        self.raw_scale = nn.Parameter(torch.zeros(()))

    def forward(self, forecast: Tensor, target: Tensor) -> Tensor:
        alpha = 0.001 + 2.999 * self.raw_alpha.sigmoid()
        scale = 1e-5 + (1 - 1e-5) * F.softplus(self.raw_scale + math.log(math.e - 1))
        return compute_barron_loss((forecast - target) / scale, alpha) + (scale.log() + compute_log_partition(alpha))


class DecayingLoss(nn.Module):
    """The absolute error of [B, H, C] over the root of the lead time, as far steps are mostly noise."""

    def forward(self, forecast: Tensor, target: Tensor) -> Tensor:
        lead = torch.arange(1, target.shape[1] + 1, dtype=target.dtype, device=target.device)
        return (forecast - target).abs() * lead.rsqrt()[:, None]


class FrequencyLoss(nn.Module):
    """Half the absolute error, and half that of its spectrum (Wang et al. 2024).

    Errors at neighbouring leads are nearly the same error, while those at different frequencies are not.
    """

    def forward(self, forecast: Tensor, target: Tensor) -> Tensor:
        error = forecast - target
        real, imaginary = torch.view_as_real(torch.fft.rfft(error.mT, norm="ortho")).unbind(-1)  # [B, C, bins]
        moduli = (real * real + imaginary * imaginary + 1e-12).sqrt()
        return (error.abs() + moduli.mean(2)[:, None]) / 2


LOSSES: dict[str, Callable[[], nn.Module]] = {
    "mse": lambda: nn.MSELoss(reduction="none"),
    "mae": lambda: nn.L1Loss(reduction="none"),
    "adaptive": AdaptiveLoss,
    "decaying-mae": DecayingLoss,
    "frequency": FrequencyLoss,
}


def compute_multiscale_loss(forecasts: ByScale, target: Tensor, weight: Tensor | None, element: ElementLoss) -> Tensor:
    """Return ½·Σ_s mean loss(Ŷ_s, pool_s(Y)) / s; for a single scale, its plain mean loss.

    Args:
        forecasts: Ŷ_s by scale s.
        target: Y, [B, H, C].
        weight: Broadcasts to the target; None weighs all steps equally.
        element: The unreduced loss of a forecast and a target.
    """
    terms = []
    for scale, forecast in forecasts.items():
        pooled = pool_future(target, scale)
        if weight is None:
            loss = element(forecast, pooled)
        else:  # a step that does not count must not reach the others through a spectrum
            counts = pool_future(weight, scale)
            loss = element(forecast, pooled.where(counts > 0, forecast.detach())) * counts
        terms.append(loss.mean() / scale)
    return terms[0] if len(terms) == 1 else torch.stack(terms).sum() / 2
