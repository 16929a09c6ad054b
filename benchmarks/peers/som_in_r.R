# Times kohonen's batch map. benchmarks/som.py runs this.
# Arguments: PEER DATA.csv CODEBOOK.csv ROWS COLUMNS EPOCHS RADIUS THREADS SEED. Prints the seconds.
library(kohonen)
arguments <- commandArgs(trailingOnly = TRUE)
values <- as.matrix(read.csv(arguments[2], header = FALSE))
numbers <- as.integer(arguments[4:9])
epochs <- numbers[3]
radius <- numbers[4]
threads <- numbers[5]
# Its schedule reaches the end one epoch after the last, so this makes the last epoch's radius 1.
radii <- c(radius, radius - (radius - 1) * epochs / (epochs - 1))
grid <- somgrid(numbers[2], numbers[1], "hexagonal", "gaussian")
set.seed(numbers[6])
seconds <- system.time(
  map <- som(values, grid, rlen = epochs, radius = radii, keep.data = FALSE,
             mode = if (threads > 1) "pbatch" else "batch", cores = threads)
)[["elapsed"]]
write.table(getCodes(map), arguments[3], sep = ",", row.names = FALSE, col.names = FALSE)
cat(seconds, "\n")
