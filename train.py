"""Train a model: `accelerate launch train.py --help`."""

from ritornello.training.run import main

if __name__ == "__main__":
    main()
