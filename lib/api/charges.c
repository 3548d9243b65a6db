/* The descriptor's species, atoms and projections. */
#include <stdlib.h>

#include "api/pairs.h"
#include "charges/augment.h"

void psai_free_charges(psa_pairs *pairs)
{
    for (int s = 0; pairs->atoms != NULL && s < MAX_SPECIES; s++)
        free(pairs->atoms->species[s]);
    if (pairs->atoms != NULL)
        free(pairs->atoms->atom);
    free(pairs->atoms);
    free(pairs->forces.slopes);
}

static int open_atoms(psa_pairs *pairs)
{
    PSA_TRY(psai_handle_check(pairs, HANDLE_PAIRS));
    if (pairs->atoms == NULL)
        pairs->atoms = calloc(1, sizeof *pairs->atoms);
    return pairs->atoms != NULL ? PSA_OK : PSA_OUT_OF_HOST_MEMORY("the atoms");
}

int psa_pairs_set_species(psa_pairs *pairs, int64_t species, int64_t shells,
                          const int64_t *shell_degrees, int64_t shapes,
                          const int64_t *shape_degrees, int64_t length, double step,
                          const double *tables, const double *moments)
{
    struct species *made = NULL;
    PSA_TRY(open_atoms(pairs));
    PSA_REQUIRE(species >= 0 && species < MAX_SPECIES, "species is %" PRId64 ": it must be 0 to %d",
                species, MAX_SPECIES - 1);
    PSA_TRY(psai_make_species(shells, shell_degrees, shapes, shape_degrees, length, step, tables,
                              moments, &made));
    free(pairs->atoms->species[species]);
    pairs->atoms->species[species] = made;
    return PSA_OK;
}

static int check_atoms(int64_t count, const int64_t *species, const double *positions)
{
    PSA_REQUIRE(count >= 0 && count <= MAX_ATOMS, "count is %" PRId64 ": it must be 0 to %d", count,
                MAX_ATOMS);
    PSA_REQUIRE(count == 0 || species != NULL, "species is NULL");
    PSA_REQUIRE(count == 0 || positions != NULL, "positions is NULL");
    for (int64_t k = 0; k < 3 * count; k++) {
        PSA_REQUIRE(species[k / 3] >= 0 && species[k / 3] < MAX_SPECIES,
                    "species[%" PRId64 "] is %" PRId64 ": it must be 0 to %d", k / 3,
                    species[k / 3], MAX_SPECIES - 1);
        PSA_REQUIRE(is_within(positions[k], -1e5, 1e5),
                    "positions[%" PRId64 "] is %g: it must be from -1e5 to 1e5", k, positions[k]);
    }
    return PSA_OK;
}

int psa_pairs_set_atoms(psa_pairs *pairs, int64_t count, const int64_t *species,
                        const double *positions, const double *cell)
{
    struct cell own = {.volume = 0};
    PSA_TRY(open_atoms(pairs));
    PSA_TRY(check_atoms(count, species, positions));
    if (cell != NULL)
        PSA_TRY(psai_cell_init(&own, cell));
    struct atom *atom = malloc((size_t)(count + 1) * sizeof *atom);
    double *slopes = calloc((size_t)slope_count(&(struct atoms){.count = count}), sizeof *slopes);
    if (atom == NULL || slopes == NULL) {
        free(atom);
        free(slopes);
        return PSA_OUT_OF_HOST_MEMORY("the atoms");
    }
    for (int64_t a = 0; a < count; a++)
        atom[a] = (struct atom){species[a],
                                {positions[3 * a], positions[3 * a + 1], positions[3 * a + 2]}};
    struct atoms *atoms = pairs->atoms;
    free(atoms->atom);
    free(pairs->forces.slopes);
    atoms->atom = atom;
    atoms->count = count;
    atoms->cell = own;
    atoms->has_own_cell = cell != NULL;
    pairs->forces = (struct kept_forces){pairs->forces.is_wanted, false, slopes};
    pairs->exchange.atoms = count > 0 ? atoms : NULL;
    return PSA_OK;
}

int psa_pairs_set_projections(psa_pairs *pairs, int64_t side, int64_t length,
                              psa_address projections, psa_address gradients)
{
    PSA_TRY(psai_check_side(pairs, side, 0));
    PSA_REQUIRE(length >= 0 && length <= INT32_MAX,
                "length is %" PRId64 ": it must be 0 to 2^31 - 1", length);
    const struct orbital_set *set = &pairs->exchange.set[side];
    struct band_block *block = &set->blocks[set->block_count - 1];
    block->projectors = length;
    block->projections[0] = length > 0 ? projections : 0;
    block->projections[1] = length > 0 ? gradients : 0;
    return PSA_OK;
}

int psa_pairs_set_forces(psa_pairs *pairs, int64_t is_wanted)
{
    PSA_TRY(psai_check_switch(pairs, "is_wanted", is_wanted));
    pairs->forces.is_wanted = is_wanted;
    pairs->forces.is_known = false;
    return PSA_OK;
}

int psa_pairs_get_forces(const psa_pairs *pairs, int64_t count, double *forces)
{
    PSA_TRY(psai_handle_check(pairs, HANDLE_PAIRS));
    PSA_REQUIRE_POINTER(forces);
    PSA_REQUIRE(pairs->forces.is_known, "pairs has no forces: those need atoms and "
                                        "psa_pairs_set_forces, and then an exchange that succeeds");
    PSA_REQUIRE(count == pairs->atoms->count,
                "count is %" PRId64 ", but pairs has %" PRId64 " atoms", count,
                pairs->atoms->count);
    for (int64_t k = 0; k < 3 * count; k++)
        forces[k] = -pairs->forces.slopes[k];
    return PSA_OK;
}
