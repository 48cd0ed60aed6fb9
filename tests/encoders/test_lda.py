import numpy as np

from edgeface.encoders.lda import null_space_lda
from edgeface.encoders.pixel_selection import pixel_measure, select_pixels

LABELS = np.array([0, 0, 0, 1, 1, 2, 3, 3, 3, 3])
ROWS = np.random.default_rng(0).normal(size=(len(LABELS), 40))


def test_it_equals_the_textbook_fit_through_full_scatter_matrices():
    centres = np.array([ROWS[label == LABELS].mean(axis=0) for label in LABELS])
    within, between = ROWS - centres, centres - ROWS.mean(axis=0)
    scatters, axes = np.linalg.eigh(within.T @ within)
    null = axes[:, scatters < 1e-9]
    eigenvalues, mixtures = np.linalg.eigh(null.T @ between.T @ between @ null)
    found = null_space_lda(ROWS, LABELS)
    np.testing.assert_allclose(found.eigenvalues, eigenvalues[:-4:-1])
    overlap = found.vectors.T @ null @ mixtures[:, :-4:-1]
    np.testing.assert_allclose(np.abs(overlap), np.eye(3), atol=1e-9)


def test_all_of_a_persons_faces_project_to_their_centre():
    found = null_space_lda(ROWS, LABELS)
    np.testing.assert_allclose((ROWS - found.mean) @ found.vectors, found.centres[LABELS])


def test_copies_of_photos_do_not_change_the_subspace():
    once = null_space_lda(ROWS, LABELS).vectors
    again = null_space_lda(np.vstack([ROWS, ROWS[:6]]), np.append(LABELS, LABELS[:6])).vectors
    np.testing.assert_allclose(again @ again.T, once @ once.T, atol=1e-9)


def test_the_features_are_blind_to_a_nuisance():
    nuisance = np.random.default_rng(1).normal(size=(5, 40))
    vectors = null_space_lda(ROWS, LABELS, nuisance).vectors
    np.testing.assert_allclose(nuisance @ vectors, np.zeros((5, 3)), atol=1e-9)


def test_selection_keeps_the_pixels_in_which_people_differ():
    rows, telling = ROWS.copy(), [3, 17, 30]
    rows[:, telling] += 20 * np.eye(4, 3)[LABELS]
    found = null_space_lda(rows, LABELS)
    assert select_pixels(pixel_measure(found.vectors, found.eigenvalues), 3).tolist() == telling
