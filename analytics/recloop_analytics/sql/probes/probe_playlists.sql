-- The probe's playlists cut to their first `length` items, or whole where `length` is null.
create macro $probe_playlists(length) as table
select number as iteration, seed, case when length is null then playlist else playlist[:length] end as playlist
from $log_probes;
