-- Listeners are joined before their lists are unnested, so that each is looked up once and not for every play.
create view $listens as
select
    number as round, listener_id, position, item_id,
    case when list_contains(organic, position) then 'organic' else 'recommended' end as source
from (
    select number, listener_id, organic, unnest(listens) as item, generate_subscripts(listens, 1) as position
    from $log_listens join $listeners using (listener)
)
join $log_items using (item);
