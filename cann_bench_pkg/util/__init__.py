"""General utilities, independent of Ascend and of builds."""
