/* The schedule alone, with no device and no messages: seeded draws of blocks, ranks, lists and
 * orders, each against a plain count of what must meet. */
#include "exchange/schedule.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_RANKS = 13, MOST_BLOCKS = 3 * MOST_RANKS, MOST = 24 * MOST_BLOCKS, DRAWS = 1500 };

#define EXPECT(condition) \
    ((condition) ? (void)0 \
                 : (printf("draw %d, line %d: %s\n", draw, __LINE__, #condition), exit(1)))

static int draw;
static struct band_block blocks[2][MOST_BLOCKS];
static int64_t list[MOST * 8][2], spins[2][MOST];
static double occupations[MOST];
static int wanted[MOST][MOST];

static int64_t below(int64_t limit)
{
    return lrand48() % limit;
}

static struct orbital_set draw_set(int side, int64_t ranks, int64_t each)
{
    struct orbital_set set = {.blocks = blocks[side]};
    for (int64_t rank = 0; rank < ranks; rank++) {
        for (int64_t b = each > 0 ? 0 : below(3); b >= 0; b--) {
            struct band_block *block = &set.blocks[set.block_count++];
            *block = (struct band_block){set.count,
                                         each > 0 ? each : below(4) * below(8),
                                         rank,
                                         each == 0 && below(4) == 0,
                                         .occupations = occupations,
                                         .is_off_mesh = below(5) == 0};
            for (int64_t i = 0; i < block->count; i++)
                spins[side][set.count++] = block->spin;
        }
    }
    return set;
}

struct tally {
    const struct schedule *schedule;
    struct range received;
    int64_t pairs;
};

static void take_pair(const struct tally *tally, int64_t i, int64_t j)
{
    const bool swaps = !tally->schedule->exchange->has_two_sets && i > j;
    EXPECT(wanted[swaps ? j : i][swaps ? i : j]-- == 1);
}

static int meet(void *data, const struct meeting *meeting)
{
    struct tally *tally = data;
    const struct schedule *s = tally->schedule;
    const struct chunk *left = &meeting->strip[0]->orbitals, *right = &meeting->strip[1]->orbitals;
    const int64_t chunk = meeting->strip[1]->chunk;
    EXPECT(left->block->rank == s->rank && left->count <= s->strip_size &&
           s->chunks[chunk].count <= s->chunk_size);
    EXPECT(right->block->rank == s->rank ||
           (chunk >= tally->received.first && chunk < tally->received.end));
    int64_t count = 0;
    for (; meeting->list != NULL && count < meeting->pair_count; count++) {
        const struct listed_pair *pair = &meeting->list[count];
        EXPECT(pair->place[0] < left->count && pair->place[1] < right->count &&
               (count == 0 || pair[-1].tile <= pair->tile));
        take_pair(tally, left->first + pair->place[0], right->first + pair->place[1]);
    }
    for (int64_t i = 0; meeting->list == NULL && i < left->count; i++)
        for (int64_t j = left == right ? i : 0; j < right->count; j++, count++)
            take_pair(tally, left->first + i, right->first + j);
    EXPECT(count > 0 && count == meeting->pair_count);
    tally->pairs += count;
    return PSA_OK;
}

/* Ranks may cut their orbitals differently, so trades are compared by the orbitals' numbers. */
static struct range orbitals_in(const struct schedule *s, struct range chunks)
{
    return chunks.first < chunks.end
               ? (struct range){s->chunks[chunks.first].first,
                                s->chunks[chunks.end - 1].first + s->chunks[chunks.end - 1].count}
               : (struct range){0, 0};
}

static int64_t walk_rank(const struct schedule *all, int64_t rank)
{
    const struct schedule *s = &all[rank];
    const struct order order = {1 + below(5), 1 + below(3), below(2), below(2), below(2)};
    struct tally tally = {.schedule = s};
    for (int64_t step = 0; step < step_count(s); step++) {
        tally.received = (struct range){0, 0};
        if (step >= 2 && step <= 1 + reach_of(s)) {
            const struct schedule *sender = &all[(rank + step - 1) % s->ranks];
            tally.received = psai_trade_at(s, step - 1).received;
            const struct range received = orbitals_in(s, tally.received),
                               sent = orbitals_in(sender, psai_trade_at(sender, step - 1).sent);
            EXPECT(received.first == sent.first && received.end == sent.end);
            EXPECT((received.end > 0) == (psai_step_pairs(s, step) > 0));
        }
        EXPECT(psai_walk_step(s, step, order, meet, &tally) == PSA_OK);
    }
    return tally.pairs;
}

static void want_pairs(struct exchange *exchange, bool has_list)
{
    const int64_t left = exchange->set->count, right = side_of(exchange, PSA_RIGHT)->count;
    const int64_t *right_spins = spins[exchange->has_two_sets];
    exchange->list_count = has_list && left * right > 0 ? below(8 * left) : -1;
    for (int64_t i = 0; i < left; i++)
        for (int64_t j = 0; j < right; j++)
            wanted[i][j] = exchange->list_count < 0 && (exchange->has_two_sets || i <= j) &&
                           spins[0][i] == right_spins[j];
    for (int64_t p = 0; p < exchange->list_count; p++) {
        const int64_t i = list[p][0] = below(left), j = list[p][1] = below(right);
        const bool swaps = !exchange->has_two_sets && i > j;
        wanted[swaps ? j : i][swaps ? i : j] = spins[0][i] == right_spins[j];
    }
}

static void check_draw(void)
{
    const int64_t ranks = 1 + below(MOST_RANKS), each = below(5) == 0 ? 8 * (1 + below(2)) : 0;
    struct exchange exchange = {
        {draw_set(PSA_LEFT, ranks, each)}, .has_two_sets = below(2), .list = list};
    if (exchange.has_two_sets)
        exchange.set[PSA_RIGHT] = draw_set(PSA_RIGHT, ranks, each);
    want_pairs(&exchange, each == 0 && below(2));
    struct schedule all[MOST_RANKS];
    for (int64_t rank = 0; rank < ranks; rank++) {
        all[rank] = (struct schedule){&exchange,     rank,
                                      ranks,         1 + below(12),
                                      1 + below(12), .tile_side = {1 + below(4), 1 + below(4)}};
        EXPECT(psai_schedule_open(&all[rank]) == PSA_OK);
    }
    for (int64_t rank = 0; rank < ranks; rank++) {
        const int64_t pairs = walk_rank(all, rank);
        EXPECT(each == 0 ||
               pairs * ranks == psai_pair_count(&exchange)); /* equal counts, equal work */
    }
    for (int64_t i = 0; i < exchange.set->count; i++)
        for (int64_t j = 0; j < side_of(&exchange, PSA_RIGHT)->count; j++)
            EXPECT(wanted[i][j] == 0);
    for (int64_t rank = 0; rank < ranks; rank++)
        psai_schedule_close(&all[rank]);
}

struct rounds {
    int64_t count, last[MOST]; /* the round in which each strip last came */
    const struct strip *first;
};

static int count_rounds(void *data, const struct meeting *meeting)
{
    struct rounds *r = data;
    int64_t *last[2] = {&r->last[meeting->strip[0] - r->first],
                        &r->last[meeting->strip[1] - r->first]};
    r->count += *last[0] == r->count || *last[1] == r->count;
    *last[0] = *last[1] = r->count;
    return PSA_OK;
}

/* The n (n + 1) / 2 meetings of n strips take about n rounds in which no strip comes twice. */
static void check_tournament(int64_t count)
{
    struct band_block block = {.count = count, .occupations = occupations};
    const struct exchange exchange = {{set_of_block(&block)}, .list_count = -1};
    struct schedule s = {&exchange, 0, 1, count, 1, .tile_side = {1, 1}};
    EXPECT(psai_schedule_open(&s) == PSA_OK);
    static struct rounds rounds;
    rounds = (struct rounds){.first = s.strips};
    EXPECT(psai_walk_step(&s, 1, (struct order){1, 1, .is_tournament = true}, count_rounds,
                          &rounds) == PSA_OK);
    EXPECT(rounds.count >= count && rounds.count <= count + 1);
    psai_schedule_close(&s);
}

int main(void)
{
    srand48(22);
    for (draw = 0; draw < DRAWS; draw++)
        check_draw();
    for (draw = 1; draw < 40; draw++)
        check_tournament(draw);
    return 0;
}
