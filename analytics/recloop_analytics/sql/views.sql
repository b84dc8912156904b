-- The log with the user's own ids and one row per item. The `log_` views are its Parquet files, in which
-- items and sessions are numbers and a playlist is a list. `number` is the file's round or iteration.

create view catalogue as
select
    item, item_id, artist_id, title, artist_name, attributes, plays,
    rank() over (order by plays desc) - 1 >= count(*) over () / 5 as long_tail,
    min(item) filter (where artist_id is not null) over (partition by artist_id) as artist
from log_items
join (select item, count(*) as plays from log_train_plays group by item) using (item);

create view artist_count as
select count(distinct artist_id) as artist_count from log_items;

create view listeners as
select session as listener, session_id as listener_id from log_train_sessions;

create view items as
select item_id, artist_id, plays, title, artist_name, long_tail, attributes from catalogue order by item;

create view history as
select session_id, position, item_id, time, split
from (
    select *, 'train' as split from log_train_plays join log_train_sessions using (session)
    union all
    select *, 'test' as split from log_test_plays join log_test_sessions using (session)
)
join log_items using (item);

create view seeds as
select number as round, listener_id, item_id, position, carried
from (
    select number, listener, carried, unnest(seed) as item, generate_subscripts(seed, 1) as position
    from log_seeds
)
join listeners using (listener)
join log_items using (item);

create view recommendations as
select number as round, listener_id, rank, item_id
from (
    select number, listener, unnest(playlist) as item, generate_subscripts(playlist, 1) as rank
    from log_recommendations
)
join listeners using (listener)
join log_items using (item);

create view listens as
select
    number as round, listener_id, position, item_id,
    case when list_contains(organic, position) then 'organic' else 'recommended' end as source
from (
    select number, listener, organic, unnest(listens) as item, generate_subscripts(listens, 1) as position
    from log_listens
)
join listeners using (listener)
join log_items using (item);

create view probes as
select number as iteration, listener_id, seed_item_id, rank, item_id
from (
    select
        number, listener, seed[-1] as seed_item,
        unnest(playlist) as item, generate_subscripts(playlist, 1) as rank
    from log_probes
)
join listeners using (listener)
join log_items using (item)
join (select item as seed_item, item_id as seed_item_id from log_items) using (seed_item);

create view answers as
select number as iteration, session_id, prefix_length, rank, item_id
from (
    select number, session, prefix_length, unnest(playlist) as item, generate_subscripts(playlist, 1) as rank
    from log_answers
)
join log_test_sessions using (session)
join log_items using (item);
