-- Iteration n covers the day before night n, so there is no row for iteration 0.
create view $days as
select (number - 1) // $day_length + 1 as iteration, *
from $log_listens
where number <= ($iteration_count - 1) * $day_length;
