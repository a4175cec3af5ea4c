"""Instance transfer learning: Tan et al. 2018, doi:10.1186/s12938-018-0489-1."""
