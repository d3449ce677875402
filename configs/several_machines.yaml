# Launch on every machine, with its --machine_rank and the --main_process_ip of machine 0.
# num_processes counts the GPUs of all of them. They must share the data and the output folder.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 2
num_processes: 16
main_process_port: 29500
rdzv_backend: static
same_network: true
