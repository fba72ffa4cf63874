title: gr-neuralphy
version: 0.2.0
brief: The learned physical layer for GNU Radio
tags: [machine learning, autoencoder, constellation, channel estimation, OFDM, entropy]
author: [The gr-neuralphy authors]
copyright_owner: [The gr-neuralphy authors]
license: GPL-3.0-or-later
gr_supported_version: ["3.10"]
description: |-
  Train a modem or a channel estimator in one command, drag it into GNU Radio Companion, run it in
  real time on a simulated channel or a USRP, and see what it learned.
