"""What attempts do: work, plan, judge, choose and write the final answer."""
