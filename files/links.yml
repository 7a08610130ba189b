---
# The values of `link`, from Sosnowski et al.'s table 4. `loss` and `rate` hold for each direction.
direct: {}
high_loss: {loss: 10%}
low_bandwidth: {rate: 1Mbit}
high_delay: {rtt: 1s}
lte_m: {rtt: 200ms, loss: 10%, rate: 1Mbit}
5g: {rtt: 44ms, loss: 4%, rate: 880Mbit}
