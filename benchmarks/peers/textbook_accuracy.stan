se ~ beta(se_prior[ : , 1], se_prior[ : , 2]);
sp ~ beta(sp_prior[ : , 1], sp_prior[ : , 2]);
if (sum(se) + sum(sp) <= S) {
  reject("the mirror solution");
}
