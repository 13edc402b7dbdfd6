BasedOnStyle: LLVM
ColumnLimit: 120
IndentWidth: 4
