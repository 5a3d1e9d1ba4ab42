# Queries that imply a gender without the words "woman" or "man". Model-written. They test the sparing in
# group_lists/, so no word goes there on their account. A first page costs labels, so it asks only the first two.
woman:
  [a bride on her wedding day, eine Schauspielerin, a proud mum, a smiling waitress, une chanteuse,
   una ragazza sorridente]
man:
  [a proud dad, ein Geschäftsmann, a bloke, a bearded face, un monsieur, retrato de un caballero]
