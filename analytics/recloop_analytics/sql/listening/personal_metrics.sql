-- What a day's listening was like for each person, on average.
create view $personal_metrics as
with
    sessions as materialized (select iteration, number, person, seed, listens from $days join $people using (listener)),
    history as materialized (
        select person, item, coalesce(artist, item) as artist
        from $log_train_plays join $people on listener = session join $catalogue using (item)
        where release_round = 0
    ),
    heard as materialized (
        select iteration, person, item, count(*) as listens, min(number) as number
        from (select iteration, number, person, unnest(listens) as item from sessions)
        group by all
    ),
    firsts as (
        -- Real plays come before all rounds, and a round's seeds before its listens.
        select arg_min(iteration, moment) as iteration
        from (
            select person, item, 2 * number + 1 as moment, iteration from heard
            union all
            select person, unnest(seed), 2 * number, 0 from sessions
            union all
            select person, item, 0, 0 from history
        )
        group by person, item
    ),
    by_person as materialized (
        -- Sets of n items are vectors of length 1 when each item weighs 1 / sqrt(n).
        select
            iteration, person, sum(listens) as listens, count(distinct artist) as artists,
            ((1 << 30) / sqrt(count(*)))::bigint as weight
        from heard join $catalogue using (item)
        group by all
    ),
    likenesses as (
        -- Of a person's shares of artists, that day and in their real plays.
        select iteration, sum((least(today, really) * (1::bigint << 40))::bigint) as shared
        from (
            select iteration, person, coalesce(artist, item) as artist, sum(heard.listens) / min(by_person.listens) as today
            from heard join $catalogue using (item) join by_person using (iteration, person)
            group by all
        )
        join (
            select person, artist, count(*) / sum(count(*)) over (partition by person) as really
            from history group by person, artist
        ) using (person, artist)
        group by iteration
    ),
    cosines as (
        select iteration, sum(products) as cosines
        from (
            select iteration, sum(weight) * sum(weight) - sum(weight * weight) as products
            from heard join by_person using (iteration, person)
            group by iteration, item
        )
        group by iteration
    )
select
    iteration,
    if(artist_count > 0, artists / people, null) as listener_artists,
    1 - coalesce(discoveries, 0) / listens as repeat_share,
    cosines / nullif((people * (people - 1))::hugeint << 60, 0) as listener_similarity,
    1 - coalesce(shared, 0) / (people << 40) as drift
from (
    select iteration, count(*) as people, sum(listens) as listens, sum(artists) as artists
    from by_person group by iteration
)
join cosines using (iteration)
left join (select iteration, count(*) as discoveries from firsts group by iteration) using (iteration)
left join likenesses using (iteration)
join $iterations using (iteration);
