"""The GNU Radio blocks. Each is imported when it is first used."""

from neuralphy.lazy import exports

_HOMES = {
    "adaptive_demapper": "adaptive",
    "admission_controller": "admission",
    "channel": "impairment",
    "channel_estimator": "estimation",
    "csi_compressor": "feedback",
    "csi_recoverer": "feedback",
    "comb_estimator": "estimation",
    "constellation_source": "live_search",
    "dataset_sink": "dataset",
    "decorrelator": "hebbian",
    "demapper": "mapping",
    "equaliser": "equalisation",
    "inference": "onnx_model",
    "ldpc_decoder": "ldpc",
    "ldpc_encoder": "ldpc",
    "ldpc_pdu_decoder": "ldpc",
    "ldpc_pdu_encoder": "ldpc",
    "learning_rx": "learning_link",
    "learning_tx": "learning_link",
    "information_probe": "information",
    "mapper": "mapping",
    "ofdm_rx": "ofdm",
    "ofdm_tx": "ofdm",
    "pdu_callers": "admission",
    "pdu_queue": "admission",
    "predistorter": "predistortion",
    "principal_subspace": "hebbian",
    "single_carrier_rx": "single_carrier",
    "single_carrier_tx": "single_carrier",
    "soft_demapper": "mapping",
    "whitened_subspace": "hebbian",
    "wifi_rx": "wifi",
    "wifi_tx": "wifi",
}

__all__ = sorted(_HOMES)
__getattr__ = exports(__name__, _HOMES)
