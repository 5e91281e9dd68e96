import pickle

import geomloss
import jax.numpy as jnp
import numpy as np
import ot
import pytest
import torch
from ott.geometry import costs, pointcloud
from ott.solvers import linear

import brenier

LOSER = "sinkhorn:eps=1000"
WEIGHTS = np.linspace(0, 2, 250) / 250


def ranked(samples, *potentials, candidates=LOSER):
    x, y, test_x, test_y = samples
    return brenier.TransportMap(candidates, potentials=potentials).fit(x, y, test_source=test_x, test_target=test_y)


def assert_matches_plan(samples, dual, plan, folder):
    model = ranked(samples, dual)
    assert model.selected_ == dual.name
    model.save(folder / "map")
    plan = np.asarray(plan, np.float64)
    np.testing.assert_allclose(brenier.load(folder / "map").transform(samples[0]), plan @ samples[1] / plan.sum(1)[:, None], atol=2e-4)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("method", ["sinkhorn", "sinkhorn_log", "sinkhorn_stabilized", "greenkhorn"])
def test_pot_sinkhorn(samples, method, tmp_path):
    cost, weights = ot.dist(*samples[:2]), WEIGHTS if method == "sinkhorn_log" else (WEIGHTS + 1 / 250) / 2
    result = ot.sinkhorn(ot.unif(300), weights, cost / cost.max(), 0.01, method=method, log=True, numItermax=20000)
    assert_matches_plan(samples, brenier.from_pot(result, samples[1], 0.01, cost_scale=cost.max()), result[0], tmp_path)


@pytest.mark.parametrize("lazy", [False, True])
def test_pot_solve_sample(samples, lazy, tmp_path):
    result = ot.solve_sample(*samples[:2], b=(WEIGHTS + 1 / 250) / 2, reg=0.3, lazy=lazy)
    assert_matches_plan(samples, brenier.from_pot(result, samples[1], 0.3), result.lazy_plan[:] if lazy else result.plan, tmp_path)


@pytest.mark.parametrize(("epsilon", "scale"), [(None, 1.0), (0.02, "mean")])
def test_ott(samples, epsilon, scale, tmp_path):
    cloud = pointcloud.PointCloud(*map(jnp.array, samples[:2]), epsilon=epsilon, scale_cost=scale)
    output = linear.solve(cloud, b=jnp.array(WEIGHTS))
    assert_matches_plan(samples, brenier.from_ott(output), output.matrix, tmp_path)


def test_ott_with_another_cost_is_refused(samples):
    output = linear.solve(pointcloud.PointCloud(*map(jnp.array, samples[:2]), cost_fn=costs.Euclidean()))
    with pytest.raises(brenier.BrenierError, match="squared Euclidean"):
        brenier.from_ott(output)


@pytest.mark.filterwarnings("ignore")
def test_plans_that_cannot_be_ranked_are_refused(samples):
    x, y = samples[:2]
    cloud, uneven = pointcloud.PointCloud(jnp.array(x), jnp.array(y)), (WEIGHTS + 1 / 250) / 2
    for reason, attempt in [
        ("unbalanced", lambda: brenier.from_pot(ot.solve_sample(x, y, reg=0.3, unbalanced=1.0), y, 0.3)),
        ("balanced", lambda: brenier.from_pot(ot.solve_sample(x, y, b=uneven, reg=0.3, unbalanced=100.0), y, 0.3)),
        ("unbalanced", lambda: brenier.from_pot(ot.sinkhorn_unbalanced(ot.unif(300), uneven, ot.dist(x, y), 0.3, 1.0, log=True), y, 0.3)),
        ("do not give their plan", lambda: brenier.from_pot(ot.solve_sample(x, y, reg=0.3, metric="euclidean"), y, 0.3)),
        ("do not give their plan", lambda: brenier.from_pot(ot.solve_sample(x, y, reg=0.3), y, 0.6)),
        ("unbalanced", lambda: brenier.from_ott(linear.solve(cloud, tau_a=0.9))),
        ("low-rank", lambda: brenier.from_ott(linear.solve(cloud, rank=3))),
    ]:
        with pytest.raises(brenier.BrenierError, match=reason):
            attempt()


def test_geomloss(samples, tmp_path):
    x, y, b = map(torch.tensor, (*samples[:2], (WEIGHTS + 1 / 250) / 2))
    a = torch.full((300,), 1 / 300, dtype=torch.float64)
    F, G = geomloss.SamplesLoss("sinkhorn", p=2, blur=0.4, scaling=0.99, debias=False, potentials=True)(a, x, b, y)
    plan = a[:, None] * b * ((F.view(-1, 1) + G.view(1, -1) - torch.cdist(x, y) ** 2 / 2) / 0.4**2).exp()
    np.testing.assert_allclose(plan.sum(0), b, rtol=0.05)  # this is the plan that the library means
    assert_matches_plan(samples, brenier.from_geomloss(G, y, 0.4, weights=b), plan, tmp_path)


def test_a_dual_is_not_scored_on_its_own_rows(samples):
    dual = brenier.from_pot(ot.solve_sample(*samples[:2], reg=0.3), samples[1], 0.3)
    with pytest.raises(brenier.BrenierError, match="test_source"):
        brenier.TransportMap(potentials=[dual]).fit(samples[0], samples[1][:0:-1])


def truth(x):
    return (x**2 / 2 + x**4 / 12).sum(1), x + x**3 / 3


def test_a_function_can_win_and_be_used(samples, tmp_path):
    model, x = ranked(samples, brenier.Potential(truth, "truth")), samples[2]
    for copy in (model, pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(copy.transform(x), truth(x)[1], atol=1e-12)
        np.testing.assert_allclose(copy.inverse_transform(truth(x)[1]), x, atol=1e-5)
    with pytest.raises(brenier.BrenierError, match="pickle"):
        model.save(tmp_path / "map")


def test_a_network_scores_as_its_formula_does(samples):
    layer = torch.nn.Linear(2, 8)
    w, b = (p.detach().double().numpy() for p in layer.parameters())

    class Network(torch.nn.Sequential):
        def forward(self, x):
            return super().forward(x).sum(1)

    def formula(x):
        return np.logaddexp(0, x @ w.T + b).sum(1), (1 / (1 + np.exp(-x @ w.T - b))) @ w

    board = ranked(samples, brenier.from_torch(Network(layer, torch.nn.Softplus())), brenier.Potential(formula)).leaderboard_
    assert board["torch"]["status"] == "ok"
    assert board["torch"]["score"] == pytest.approx(board["custom"]["score"], abs=1e-4)


def test_a_function_that_is_not_convex_is_refused(samples):
    wavy = brenier.Potential(lambda x: ((x**2 / 2 + np.sin(3 * x)).sum(1), x + 3 * np.cos(3 * x)))
    entry = ranked(samples, wavy).leaderboard_["custom"]
    assert entry["status"] == "failed" and "not convex" in entry["reason"]


def test_a_function_s_own_error_reaches_the_caller(samples):
    with pytest.raises(ZeroDivisionError):
        ranked(samples, brenier.Potential(lambda x: 1 // 0))
    with pytest.raises(brenier.BrenierError, match="returned the shapes"):
        ranked(samples, brenier.Potential(lambda x: (x, x)))


def test_lazy_pot_duals_and_a_single_precision_function(samples):
    x, y, test_x, test_y = samples
    identity = torch.eye(2)
    potentials = [
        brenier.from_pot(ot.solve_sample(x, y, reg=1.0), y, 1.0, name="dense"),
        brenier.from_pot(ot.bregman.empirical_sinkhorn(x, y, 1.0, isLazy=True, log=True), y, 1.0, name="lazy"),
        brenier.from_torch(lambda points: ((points @ identity) ** 2).sum(1) / 2),
    ]
    board = (
        brenier.TransportMap("identity", potentials=potentials, delta=1e-3).fit(x, y, test_source=test_x, test_target=test_y).leaderboard_
    )
    assert board["lazy"]["score"] == pytest.approx(board["dense"]["score"], abs=1e-5)
    assert board["torch"]["score"] == pytest.approx(board["identity"]["score"], abs=1e-2)
