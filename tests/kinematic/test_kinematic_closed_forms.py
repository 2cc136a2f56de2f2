"""Each closed form of the kinematic learner, against a slow and obvious calculation."""

from dataclasses import replace

import arms
import numpy as np
import pytest
from numpy.polynomial import chebyshev
from scipy.spatial.transform import Rotation
from scipy.stats import multivariate_normal, multivariate_t

import armexplore
from armexplore.kinematics.backlash import approach_along
from armexplore.learners.kinematic.families import all_terms
from armexplore.learners.kinematic.families.history import SMOOTHING
from armexplore.learners.kinematic.families.travel import RIPPLE
from armexplore.learners.kinematic.forward import When
from armexplore.learners.kinematic.inference import outliers
from armexplore.learners.kinematic.inference.likelihood import (
    NormalEquations,
    Readout,
    second_order_bias,
)
from armexplore.learners.kinematic.inference.posterior import Posterior
from armexplore.learners.kinematic.inference.small_matrices import (
    covariances_of,
    transformed,
    whitening,
)
from armexplore.learners.kinematic.inference.variances import Variances
from armexplore.learners.kinematic.terms import Space
from armexplore.learners.kinematic.variance_reduction import VarianceReduction
from armexplore.plants.analytic import sloppy


@pytest.fixture(scope="module", params=[sloppy, arms.scara], ids=["sloppy", "scara"])
def run(request):
    return armexplore.explore(request.param(0), moves=40)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def with_every_term(forward):
    terms = all_terms(replace(forward.layout, placements=2))
    terms = terms[~terms.of(SMOOTHING) & ~terms.need_masses]
    zeros, steps = np.zeros(len(terms)), np.array([2, 3, 0, 0])
    return replace(forward, terms=terms, weights=zeros, applied=zeros, steps=steps)


def equations_of(design, targets):
    return NormalEquations(design.T @ design, design.T @ targets, targets @ targets, len(targets))


def test_a_feature_is_the_derivative_of_the_tool_through_the_chain(run, rng):
    forward, step = with_every_term(run.model.forward), 1e-6
    turned = forward.terms.along(Space.WORLD) * rng.normal(0, 0.2, len(forward.terms))
    forward = replace(forward, weights=turned).applying(1.0)
    poses = run.spec.limits.draw(rng, 4)
    inputs = poses, rng.uniform(-1, 1, poses.shape), When(poses, np.arange(4), np.arange(4) % 2)
    at = forward.evaluate(*inputs)
    velocities, twists = at.features(at.velocities), at.features(at.twists)

    for term in range(forward.terms.chained):
        nudge = step * (np.arange(len(twists)) == term)
        ahead, behind = (
            replace(forward, weights=turned + change).applying(1.0).evaluate(*inputs)
            for change in (nudge, -nudge)
        )
        turn = Rotation.from_matrix(ahead.tool.axes.T @ behind.tool.axes.T.mT).as_rotvec().T
        assert velocities[term] == pytest.approx(
            (ahead.origin - behind.origin) / step / 2, abs=1e-7
        )
        assert twists[term, 3:] == pytest.approx(turn / step / 2, abs=1e-7)


def test_the_tip_is_linear_in_the_weights(run, rng):
    forward, poses = run.model.forward, run.spec.limits.draw(rng, 4)
    at, change = forward.evaluate(poses), rng.normal(size=len(forward.weights))
    moved = replace(forward, weights=forward.weights + change).evaluate(poses).tips() - at.tips()
    expected = np.tensordot(change, at.features(at.velocities), 1)
    np.testing.assert_allclose(moved, expected, atol=1e-12)


def test_a_ripple_is_a_chebyshev_series(run, rng):
    forward, limits = with_every_term(run.model.forward), run.spec.limits
    terms, poses = forward.terms, limits.draw(rng, 5)
    first_motor = terms.of(RIPPLE) & (terms.direction == terms.layout.rows[Space.MOTOR].start)
    expected = chebyshev.chebvander((poses - limits.centre)[:, 0] / (0.52 * limits.span[0]), 40)
    np.testing.assert_allclose(
        forward.evaluate(poses).products[first_motor], expected.T[2:], atol=1e-9
    )


def test_the_second_order_bias_is_the_mean_of_noisy_readings(run, rng):
    forward, pose = with_every_term(run.model.forward), run.spec.limits.draw(rng, 1)
    noise = 0.01 * run.spec.limits.span / 2
    nudges = np.diag(noise)  # exact for a second-order effect
    at, shaken = forward.evaluate(pose), forward.evaluate(pose + np.vstack([nudges, -nudges]))
    expected = (shaken.origin - at.origin).sum(axis=1) / 2
    np.testing.assert_allclose(second_order_bias(at, noise)[:, 0], expected, rtol=1e-3, atol=1e-9)


def test_a_gain_is_the_fall_in_error_from_adding_the_sample(run, rng):
    model, limits = run.model, run.spec.limits
    references, since, candidates = (limits.draw(rng, count) for count in (9, 2, 3))
    path = np.vstack([run.angles, since])

    def added(covariance, pose, before):
        at = model.forward.evaluate(pose[None], np.sign(pose - before)[None])
        design = at.features(at.velocities)[..., 0].T
        noise = Readout(at, model.measurement).covariance(model.noise)[..., 0]
        shared = design @ covariance
        return covariance - shared.T @ np.linalg.solve(shared @ design.T + noise, shared)

    def error(covariance):
        features = (at := model.forward.evaluate(references)).features(at.velocities)
        return np.einsum("pdn,pq,qdn->", features, covariance, features) / len(references)

    now = added(added(model.root @ model.root.T, since[0], path[-3]), since[1], since[0])
    expected = [error(now) - error(added(now, pose, since[1])) for pose in candidates]
    objective = VarianceReduction(model, references, np.empty((0, path.shape[1])))
    np.testing.assert_allclose(objective.gains(candidates, path), expected, rtol=1e-5)


def test_many_samples_counted_on_and_taken_back_change_no_gain(run, rng):
    references, planned, candidates = (run.spec.limits.draw(rng, count) for count in (9, 40, 3))
    objective = VarianceReduction(run.model, references, planned[:0])
    before = objective.worth(candidates)
    objective.add(planned)
    assert (objective.worth(candidates) < before).all()
    objective.remove(planned)
    np.testing.assert_allclose(objective.worth(candidates), before, rtol=1e-5)


def test_the_posterior_and_its_evidence(rng):
    design, targets = rng.normal(size=(12, 5)), rng.normal(size=12)
    deviations, inherited = rng.uniform(0.1, 2, 5), rng.normal(size=(5, 2))

    def prior(deviations):
        return np.diag(deviations**2) + inherited @ inherited.T

    def log_evidence(deviations):
        covariance = design @ prior(deviations) @ design.T + np.eye(12)
        return multivariate_normal(cov=covariance).logpdf(targets) + 6 * np.log(2 * np.pi)

    posterior = Posterior(equations_of(design, targets), deviations, inherited)

    covariance = np.linalg.inv(design.T @ design + np.linalg.inv(prior(deviations)))
    np.testing.assert_allclose(posterior.root @ posterior.root.T, covariance)
    np.testing.assert_allclose(posterior.mean, covariance @ design.T @ targets)
    spread = posterior.spread(design.T[:, None])[0]
    np.testing.assert_allclose(spread @ spread.T, design @ covariance @ design.T)
    misfit = ((targets - design @ posterior.mean) ** 2).sum()
    assert posterior.cost + misfit == pytest.approx(-2 * log_evidence(deviations))
    assert posterior.log_volume + posterior.squares == pytest.approx(posterior.cost + misfit)
    scales = np.exp(np.eye(5) * 1e-5 / 2)
    slope = [(log_evidence(deviations * s) - log_evidence(deviations / s)) / 2e-5 for s in scales]
    np.testing.assert_allclose(posterior.derivatives()[0], slope, atol=1e-6)


@pytest.mark.parametrize("factor", [0.1, 30])
def test_rescaling_a_family_gives_the_posterior_of_a_refit(factor, rng):
    equations = equations_of(rng.normal(size=(6, 5)), rng.normal(size=6))
    deviations, member = rng.uniform(0.1, 2, 5), np.array([1, 0, 1, 1, 0], dtype=bool)
    before, after = (
        Posterior(equations, deviations * np.where(member, scale, 1) ** 0.5, np.empty((5, 0)))
        for scale in (1, factor)
    )

    rescaling = before.rescaling(member)
    (gains,), (log_evidence,) = rescaling.at(np.array([factor]))

    assert before.mean + rescaling.reach @ (gains * rescaling.means) == pytest.approx(after.mean)
    widened = before.root @ before.root.T + rescaling.reach * gains @ rescaling.reach.T
    assert widened == pytest.approx(after.root @ after.root.T)
    costs = [posterior.log_volume + posterior.squares for posterior in (before, after)]
    assert log_evidence == pytest.approx((costs[0] - costs[1]) / 2)


def test_the_variances_take_a_newton_step_in_the_effects_that_the_data_feel(rng):
    shared = [np.array([1.0, 1, 1, 0, 0]), np.array([0.0, 0, 0, 0, 2])]
    own, chosen = np.array([0.5, 0, 1, 1, 0]), np.array([0, 1, 3])
    before = replace(Variances.of(np.ones(5), shared, own), effects=rng.normal(0, 0.1, 7))
    slope, root = rng.normal(0, 0.1, 3), rng.normal(size=(3, 3))

    after = before.improved(chosen, slope, root @ root.T)

    design = np.column_stack([*shared, np.diag(own)])
    hessian = design[chosen].T @ root @ root.T @ design[chosen] + np.eye(7)
    effects = before.effects + np.linalg.solve(hessian, slope @ design[chosen] - before.effects)
    assert after.deviations == pytest.approx(np.exp(design @ effects / 2))
    assert after.cost == pytest.approx(effects @ effects + np.linalg.slogdet(hessian)[1])


@pytest.mark.parametrize("size", [2, 20])
def test_small_matrices_multiply_alike_at_any_size(size, rng):
    matrices, vectors = rng.normal(size=(size, 3, 4)), rng.normal(size=(5, 3, 4))
    assert transformed(matrices, vectors) == pytest.approx(
        np.einsum("ijn,kjn->kin", matrices, vectors)
    )
    assert covariances_of(matrices) == pytest.approx(np.einsum("inq,jnq->ijn", matrices, matrices))


def test_normal_equations_about_another_origin(rng):
    design, targets, origin = rng.normal(size=(6, 3)), rng.normal(size=6), rng.normal(size=3)
    moved = equations_of(design, targets).about(origin)
    for name, value in vars(equations_of(design, targets - design @ origin)).items():
        assert getattr(moved, name) == pytest.approx(value)


@pytest.mark.parametrize("size", [1, 2, 3, 6])
def test_the_odds_of_a_wild_reading_are_those_of_its_two_densities(size, rng):
    residuals, share = rng.normal(0, 4, (5, size)), 0.1
    sound, wild = outliers.costs((residuals**2).sum(axis=1), np.full(5, size), share)
    normal = (1 - share) * multivariate_normal(np.zeros(size)).pdf(residuals)
    cauchy = share * multivariate_t(np.zeros(size), 900 * np.eye(size), df=1).pdf(residuals)
    assert wild - sound == pytest.approx(2 * np.log(normal / cauchy))


def test_a_surprise_is_the_error_of_a_fit_without_that_reading(rng):
    design, targets = rng.normal(size=(8, 2, 3)), rng.normal(size=(8, 2))

    def fitted(kept):
        rows = design[kept].reshape(-1, 3)
        covariance = np.linalg.inv(rows.T @ rows + np.eye(3))
        errors = targets - design @ covariance @ rows.T @ targets[kept].ravel()
        return errors, design @ covariance @ design.mT

    errors, leverages = fitted(np.arange(8))
    found = outliers.left_out_surprises(errors.T, leverages.T, (np.eye(2) - leverages).T)
    for n in range(8):
        errors, leverages = fitted(np.arange(8) != n)
        expected = errors[n] @ np.linalg.solve(np.eye(2) + leverages[n], errors[n])
        assert found[n] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("size", [1, 2, 3, 5])
def test_whitening_inverts_a_cholesky_factor(size, rng):
    roots = rng.normal(size=(4, size, size + 2))
    covariances = roots @ roots.mT
    found = whitening(covariances.transpose(1, 2, 0)).transpose(2, 0, 1)
    np.testing.assert_allclose(found, np.linalg.inv(np.linalg.cholesky(covariances)), atol=1e-10)


@pytest.mark.parametrize("moves", [1, 2, 37, 64])
def test_approach_follows_a_link_through_its_play(moves, rng):
    path, half_play = rng.normal(0, 0.01, (moves, 3)).cumsum(axis=0), np.array([1e-4, 0.01, 1.0])
    link, expected = path[0], []
    for command in path:
        link = link.clip(command - half_play, command + half_play)
        expected.append((command - link) / half_play)
    np.testing.assert_allclose(approach_along(path, half_play), expected, atol=1e-9)
