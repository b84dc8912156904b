create view $listens as
select
    number as round, listener_id, position, item_id,
    case when list_contains(organic, position) then 'organic' else 'recommended' end as source
from (
    select number, listener, organic, unnest(listens) as item, generate_subscripts(listens, 1) as position
    from $log_listens
)
join $listeners using (listener)
join $log_items using (item);
