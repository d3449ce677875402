# Weights, gradients and optimizer state are divided among the GPUs. Set their number with --num_processes.
compute_environment: LOCAL_MACHINE
distributed_type: FSDP
num_machines: 1
num_processes: 2
fsdp_config:
  fsdp_version: 2  # Muon needs each matrix to keep its shape
  fsdp_auto_wrap_policy: TRANSFORMER_BASED_WRAP
  fsdp_reshard_after_forward: true
  fsdp_state_dict_type: FULL_STATE_DICT  # so that each checkpoint is a model that loads anywhere
  fsdp_cpu_ram_efficient_loading: false
